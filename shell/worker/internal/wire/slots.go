package wire

// Memory that both processes have mapped is cut into slots. The worker names a free one in a request, and
// the parent reads files straight into it, which spares three copies. The parent never reads from a slot.
const (
	Slots      = 8
	SlotSize   = 1 << 20
	SharedSize = Slots*SlotSize + int(outboxSize)
)

// SlotIn returns a slot by its number, from 1. It is nil for 0, or if there is no shared memory.
func SlotIn(shared []byte, number int) []byte {
	if number == 0 || shared == nil {
		return nil
	}
	end := number * SlotSize
	return shared[end-SlotSize : end : end]
}
