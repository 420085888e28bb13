package mapping

// A Memory is the buffers of a domain's operands, and its channel to DRAM.
type Memory struct {
	// Buffers has the bytes of each by operand, and under "" those of every other. A missing one has no limit.
	Buffers   map[string]int64
	Bandwidth float64 // bytes a cycle, or 0 for no limit
}

// Transfers are what a domain moves to and from DRAM.
type Transfers struct {
	Operands              []Operand
	ReadBytes, WriteBytes int64
	ChannelCycles         int64 // in which the channel is busy
}

// An Operand is an input tensor, or a recurrence whose computed values pass between folds.
type Operand struct {
	Name          string
	Need          int64 // the most bytes that wait between two folds
	Resident      bool  // that fits its buffer
	Read, Written int64 // bytes, in DRAM
}

// Transfers counts the bytes of a domain that has a timetable.
func (it *Itinerary) Transfers() (*Transfers, error) { return &Transfers{}, nil }
