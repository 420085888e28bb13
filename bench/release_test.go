package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// rowByRow is the release whose engine stepped an array a row at a time.
const rowByRow = "496842e"

// BenchmarkRelease runs whole commands on small arrays and long runs, beside that
// release. It builds both from the repository, and skips if its history is missing.
func BenchmarkRelease(b *testing.B) {
	release, current := buildRelease(b), build(b, "..")
	for _, c := range []struct{ name, output, args string }{
		{"conv2d", "Y", "conv2d -D N=1024 --array 16x16"},
		{"cholesky", "L", "cholesky -D N=400 --array 16x16"},
		{"heat", "V", "heat -D N=8192,T=6000 --array 16"},
		{"editdist", "D", "editdist -D N=4096 --array 16"},
		{"fir", "Y", "fir -D N=5000000"},
		{"chain", "Y", "../testdata/programs/chain.dfa"},
	} {
		b.Run(c.name, func(b *testing.B) {
			args := strings.Fields(c.args)
			want, wantOutput := runCommand(b, release, args, c.output)
			if got, output := runCommand(b, current, args, c.output); got != want || !bytes.Equal(output, wantOutput) {
				b.Fatalf("the outputs or the figures %+v are not the release's, %+v", got, want)
			}
			bench := func(binary, baseline string, more ...string) func(*testing.B) {
				return func(b *testing.B) {
					timed(b, func() { runCommand(b, binary, append(more, args...), "") })
					report(b, want.Work, baseline)
				}
			}
			b.Run("release", bench(release, ""))
			b.Run("counters", bench(current, "release"))
			b.Run("release-traced", bench(release, "", "-o", os.DevNull))
			b.Run("traced", bench(current, "release-traced", "-o", os.DevNull))
		})
	}
}

func buildRelease(b *testing.B) string {
	dir := b.TempDir()
	archive := filepath.Join(dir, "release.tar")
	if out, err := exec.CommandContext(b.Context(), "git", "-C", "..", "archive", "-o", archive, rowByRow).CombinedOutput(); err != nil {
		b.Skipf("commit %s is not to be had: %v: %s", rowByRow, err, out)
	}
	must(b, exec.CommandContext(b.Context(), "tar", "-C", dir, "-xf", archive).Run())
	return build(b, dir)
}

func build(b *testing.B, module string) string {
	binary := filepath.Join(b.TempDir(), "systole.exe")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-C", module, "-trimpath", "-o", binary, "./cmd/systole").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return binary
}

type figures struct {
	Cycles   int64 `json:"cycles"`
	Work     int64 `json:"work"`
	PeakLive int64 `json:"peak_live"`
}

// runCommand returns the figures of a run and, if one is named, an output's file.
func runCommand(b *testing.B, binary string, args []string, output string) (f figures, file []byte) {
	cmd := exec.CommandContext(b.Context(), binary, append([]string{"run"}, args...)...)
	cmd.Env = append(os.Environ(), "SYSTOLE_REPORT=off")
	if output == "" {
		must(b, cmd.Run())
		return f, nil
	}
	path := filepath.Join(b.TempDir(), "output.npy")
	cmd.Args = append(cmd.Args, "--json", "--output", output+"="+path)
	text, err := cmd.Output()
	must(b, err)
	must(b, json.Unmarshal(text, &f))
	file, err = os.ReadFile(path)
	must(b, err)
	return f, file
}
