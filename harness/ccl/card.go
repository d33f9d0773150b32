package ccl

// Card is what a GPU's driver and library say of it at one moment.
type Card struct {
	// PCIAddress is as in "0000:5d:00.0".
	PCIAddress string
	// TotalMemory and FreeMemory are in bytes.
	TotalMemory, FreeMemory int
	// LibraryVersion is what ncclGetVersion gives, such as 22705.
	LibraryVersion int
}
