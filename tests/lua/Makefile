CPPFLAGS = -DLUA_USE_POSIX
lua: $(patsubst %.c,%.o,$(wildcard *.c))
	$(CC) $^ -lm -o $@
