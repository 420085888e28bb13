package main

import (
	"encoding/json"
	"strings"
	"testing"
)

// executeJSON runs a command in this process, and decodes what it prints.
func executeJSON(t *testing.T, result any, args ...string) (code int, stderr string) {
	t.Helper()
	t.Setenv("SYSTOLE_REPORT", "off")
	var out, errOut strings.Builder
	code = execute(t.Context(), args, nil, &out, &errOut)
	if err := json.Unmarshal([]byte(out.String()), result); err != nil {
		t.Fatalf("%v: %v; stderr: %s", args, err, &errOut)
	}
	return code, errOut.String()
}

func TestExploreFlagsRunTheirDesign(t *testing.T) {
	type figures struct {
		Cycles, PEs int64
		Utilization float64
	}
	for _, line := range []string{
		"matmul -D N=3", "matmul -D M=5,K=3 --array 2x3 --unload", "fir --array 2 --folds overlap", "mlp -D N=2",
		"mlp --array 3x2 --share-array --fold-order columns --buffer 40,X=0 --bandwidth 2.5",
	} {
		var found struct {
			Designs []struct {
				figures
				Flags string
			}
		}
		args := strings.Fields(line)
		executeJSON(t, &found, append([]string{"explore", "--json"}, args...)...)
		if len(found.Designs) == 0 {
			t.Errorf("explore %s found nothing", line)
		}
		for _, d := range found.Designs {
			var ran figures
			executeJSON(t, &ran, append([]string{"run", args[0], "--json"}, strings.Fields(d.Flags)...)...)
			if ran != d.figures {
				t.Errorf("run %s %s gave %+v, and explore %+v", args[0], d.Flags, ran, d.figures)
			}
		}
	}
}
