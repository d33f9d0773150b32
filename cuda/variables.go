package cuda

import "github.com/allcheck/allcheck/internal/ncclenv"

// ncclVariable returns what NCCL will take a variable to be.
func ncclVariable(name string) string { return ncclenv.Value(name) }
