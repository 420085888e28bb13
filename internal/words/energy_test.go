package words

import "testing"

func TestEnergy(t *testing.T) {
	for pJ, want := range map[float64]string{0: "0 pJ", 86.4: "86.4 pJ", 999.6: "1 nJ", 1.234e6: "1.23 µJ", 5e10: "50 mJ", 2e12: "2 J", 1.5e16: "15 kJ"} {
		if got := Energy(pJ); got != want {
			t.Errorf("Energy(%v) = %s, want %s", pJ, got, want)
		}
	}
}
