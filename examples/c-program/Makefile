# PREFIX has the include and lib folders of NCCL and CUDA. By default they are the mock's.
PREFIX ?= $(shell allcheck mock --print-prefix)
CFLAGS ?= -g -O2 -Wall -Wextra

average recover: %: %.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -I"$(PREFIX)/include" -o $@ $< -L"$(PREFIX)/lib" -lnccl -lcudart -pthread
