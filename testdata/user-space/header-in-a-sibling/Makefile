COMMON = $(CURDIR)/common
export COMMON
