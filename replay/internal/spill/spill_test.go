package spill

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// randomRecord returns a record whose first byte is its length.
func randomRecord(r *rand.Rand) []byte {
	record := bytes.Repeat([]byte{byte(r.Uint32())}, 1+r.IntN(MaxRecord))
	record[0] = byte(len(record))
	return record
}

func useTemp(t *testing.T, dir string) {
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, dir)
	}
}

func TestSortIsStableAtAnyBudget(t *testing.T) {
	temp := t.TempDir()
	useTemp(t, temp)
	type entry struct {
		tick   uint64
		record string
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, budget := range []int{1, 5000, 1 << 20} {
		s := NewSorter(budget)
		var got, want []entry
		for range 1000 {
			e := entry{r.Uint64N(20), string(randomRecord(r))}
			want = append(want, e)
			if err := s.Add(e.tick, []byte(e.record)); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(want, func(a, b entry) int { return cmp.Compare(a.tick, b.tick) })
		err := s.Each(func(tick uint64, record []byte) error {
			got = append(got, entry{tick, string(record)})
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("budget %d: %d records are not those added; %v", budget, len(got), err)
		}
		s.Close()
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestTapesPlayBackAtAnyBudget(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, budget := range []int{1, 5000, 1 << 20} {
		rack := NewRack(budget, 4)
		tapes := []Tape{rack.Tape(), rack.Tape(), rack.Tape(), rack.Tape()}
		want := make([][][]byte, len(tapes))
		for range 1000 {
			i := r.IntN(len(tapes) - 1) // the last stays empty
			record := randomRecord(r)
			tapes[i].Append(record)
			want[i] = append(want[i], record)
		}
		for pass := range 2 * len(tapes) {
			i := pass % len(tapes)
			var got [][]byte
			head := tapes[i].Play()
			for b := head.Unread(); len(b) > 0; b = head.Unread() {
				got = append(got, bytes.Clone(b[:b[0]]))
				head.Skip(int(b[0]))
			}
			if !slices.EqualFunc(got, want[i], bytes.Equal) || tapes[i].Len() != uint64(len(got)) || rack.Err() != nil {
				t.Errorf("budget %d: tape %d has %d records, want %d; %v", budget, i, len(got), len(want[i]), rack.Err())
			}
		}
		rack.Close()
	}
}

func TestAMissingTemporaryFolderIsAnError(t *testing.T) {
	useTemp(t, filepath.Join(t.TempDir(), "none"))
	rack := NewRack(1, 1)
	tape := rack.Tape()
	for range 2 {
		tape.Append(make([]byte, MaxRecord))
	}
	if head := tape.Play(); len(head.Unread()) > 0 || rack.Err() == nil {
		t.Error("a tape lost a page in silence")
	}
	if NewSorter(1).Add(0, []byte{1}) == nil {
		t.Error("a sorter lost a record in silence")
	}
}
