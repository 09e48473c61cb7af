#define __put_user(value, to) (might_fault(), *(to) = (value))
