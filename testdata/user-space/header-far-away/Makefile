CFLAGS += -I$(TOP_FROM_THE_ENVIRONMENT)/base/private/checks
