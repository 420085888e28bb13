package words

import "time"

// Duration formats d to three digits, as 1.23ms.
func Duration(d time.Duration) string {
	unit := time.Nanosecond
	for d/unit >= 1000 && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}
