package words

import "fmt"

// Energy formats picojoules as 1.5 µJ.
func Energy(pJ float64) string {
	amount := pJ
	for _, unit := range []string{"pJ", "nJ", "µJ", "mJ", "J", "kJ"} {
		if amount < 999.5 {
			return fmt.Sprintf("%.3g %s", amount, unit)
		}
		amount /= 1000
	}
	return fmt.Sprintf("%.3g MJ", amount)
}
