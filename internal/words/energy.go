package words

import "fmt"

// Energy formats picojoules as 1.5 µJ.
func Energy(pJ float64) string {
	for _, unit := range []string{"pJ", "nJ", "µJ", "mJ"} {
		if pJ < 999.5 {
			return fmt.Sprintf("%.3g %s", pJ, unit)
		}
		pJ /= 1000
	}
	return fmt.Sprintf("%.3g J", pJ)
}
