package words

import "testing"

func TestParseSize(t *testing.T) {
	good := map[string]int64{
		"4096": 4096, "1b": 1, "64M": 64 << 20, "64m": 64 << 20, "1GiB": 1 << 30,
		"1.5k": 1536, "2 MB": 2_000_000, "1e3": 1000, "3T": 3 << 40,
	}
	for text, want := range good {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "M", "0", "-1M", "0.1", "12Q", "NaN", "nan M", "inf k", "9999999T"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q: got %d, want an error", text, got)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	f.Add("1.5GiB")
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := ParseSize(text); err == nil && n < 1 {
			t.Errorf("%q gave %d", text, n)
		}
	})
}
