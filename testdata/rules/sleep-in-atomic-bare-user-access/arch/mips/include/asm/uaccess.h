#define __put_user(value, to) (*(to) = (value))
