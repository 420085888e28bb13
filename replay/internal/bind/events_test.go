package bind

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

func TestStridesPlayBackEveryEvent(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	m := &Model{series: []trace.Series{{}, {PointRank: 2}, {PointRank: 8, ElementRank: 8, ToRank: 8}}, rack: spill.NewRack(1, 1)}
	defer m.Close()
	tap := &Tap{PE: trace.At(7), events: eventTape{tape: m.rack.Tape()}, values: m.rack.Tape()}
	var want []string
	var tick uint64
	for range 300 {
		series := rnd.IntN(3)
		coords := make([]int32, []int{0, 2, maxCoords}[series])
		step := []int32{0, 1, -3, math.MinInt32, math.MaxInt32}[rnd.IntN(5)]
		tickStep := rnd.Uint64N(3) << (rnd.IntN(2) * 40)
		for range 1 + rnd.IntN(5) {
			tick += tickStep
			for axis := range coords {
				coords[axis] += step + int32(axis)
			}
			tap.events.add(series, tick, coords)
			want = append(want, fmt.Sprint(series, tick, append([]int32{7}, coords...)))
		}
	}
	tap.events.flush()
	var got []string
	for head := m.playEvents(tap); head.next(); {
		got = append(got, fmt.Sprint(head.series, head.tick, head.place))
	}
	if !slices.Equal(got, want) || tap.Events() != uint64(len(want)) {
		t.Errorf("%d events came back, of %d counted and %d added, or they differ", len(got), tap.Events(), len(want))
	}
}
