package trace

import "sync/atomic"

// A ring passes blocks from one writer to the recorder's consumer without a lock.
//
// Invariants:
//
//  1. Only the writer stores published, and only the holder of Recorder.sinkMu
//     (the consumer, or a goroutine in Flush, Close or Dump) stores consumed, so
//     each needs one atomic store for each block and no compare-and-swap.
//  2. consumed ≤ published ≤ consumed + ringBlocks. The blocks from consumed up
//     to published belong to the consumer and all others to the writer. The
//     store that passes a block on is the last thing its owner does with it.
//  3. The writer fills block number published, and only while that is its own.
//     Nothing is ever overwritten while it is read.
//  4. A side that sleeps checks the cursors first, and is signalled on a channel
//     with room for one signal: the writer after each release, the consumer at
//     the latest before the writer waits. No wake-up is lost, and an idle
//     recorder does not poll, unless Options.FlushEvery asks it to.
//
// What a recorder costs is the cache lines that cross between cores. So the
// cursors have lines of their own, and the writer fills a block with the
// finished bytes of a chunk, which are few.
type ring struct {
	_         [cacheLine]byte
	published atomic.Uint64
	_         [cacheLine]byte
	consumed  atomic.Uint64
	_         [cacheLine]byte

	blocks [ringBlocks]block
	freed  chan struct{} // signals that consumed has moved
	live   *decoder      // the consumer's, for Options.OnRow
}

const (
	ringBlocks = 8
	cacheLine  = 128 // also covers processors that fetch lines in pairs

	// headerWords keeps the values aligned behind the room for a header.
	headerWords = (headerSize + 7) / 8
)

// A block is one chunk of events and the losses that came before it.
type block struct {
	header header
	words  []uint64 // room for the header, then the values, then the records
	length int      // of the payload; 0 if there are only losses
	losses []Loss
}

// chunk returns the room for the header followed by the payload.
func (b *block) chunk() []byte {
	return bytesOf(b.words)[8*headerWords-headerSize : 8*headerWords+b.length]
}

// current returns the block that the writer fills.
func (r *ring) current() *block { return &r.blocks[r.published.Load()%ringBlocks] }

// backlog returns how many blocks the consumer holds.
func (r *ring) backlog() uint64 { return r.published.Load() - r.consumed.Load() }

// oldest returns the next block to consume, or nil.
func (r *ring) oldest() *block {
	at := r.consumed.Load()
	if at == r.published.Load() {
		return nil
	}
	return &r.blocks[at%ringBlocks]
}

// release returns the oldest block to the writer.
func (r *ring) release() {
	r.consumed.Add(1)
	signal(r.freed)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
