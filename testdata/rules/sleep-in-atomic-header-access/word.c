#include "word.h"

void word_greet(void __user *to)
{
	word_tell(to, 1);
}
