package timing

// Program is the timing of a user's program under "allcheck mock".
type Program struct{}

var program = Program{}
