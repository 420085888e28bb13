package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
)

// bufferFlag adds --buffer, which may be repeated.
func bufferFlag(cmd *cobra.Command, buffers *map[string]int64) {
	funcFlag(cmd, "buffer", "the `size` of each operand's buffer on the chip: 64K, or A=64K,c=256K (default unlimited)", func(text string) error {
		if *buffers == nil {
			*buffers = map[string]int64{}
		}
		for _, item := range words.Split(text) {
			if err := addBuffer(*buffers, item); err != nil {
				return err
			}
		}
		return nil
	})
}

// addBuffer reads 64K or A=64K.
func addBuffer(buffers map[string]int64, item string) (err error) {
	name, size, named := strings.Cut(item, "=")
	if !named {
		name, size = domainflow.EveryOperand, item
	}
	name = strings.TrimSpace(name)
	_, repeated := buffers[name]
	switch {
	case name == "":
		return errors.New("want a size, or names and sizes, as in 64K or A=64K,c=256K")
	case repeated && !named:
		return errors.New("the buffers have a size already; to give an operand its own, name it, as in A=64K")
	case repeated:
		return fmt.Errorf("the buffer of %s has a size already", name)
	}
	buffers[name], err = words.ParseSizeOrZero(size)
	return err
}

func parseBandwidth(text string) (float64, error) {
	bandwidth, err := parseAmount(text)
	if err != nil || bandwidth == 0 {
		return 0, errors.New("want the bytes a cycle, above 0, such as 12.5")
	}
	return bandwidth, nil
}

// formatBuffers writes buffers as --buffer takes them.
func formatBuffers(buffers map[string]int64) string {
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(buffers)) {
		size := fmt.Sprintf("%s=%d", name, buffers[name])
		sizes = append(sizes, strings.TrimPrefix(size, domainflow.EveryOperand+"="))
	}
	return strings.Join(sizes, ",")
}

// printMemory prints what a domain moves to and from DRAM, and what that costs it.
func (a *app) printMemory(d *domainflow.DomainResult) {
	rows := [][]string{{"", "bytes read", "written", "buffer needed"}}
	outputs := d.DRAM.WriteBytes
	for _, o := range d.Operands {
		fits := ""
		if !o.Resident {
			fits = "does not fit"
		}
		rows = append(rows, []string{o.Name, words.Commas(o.ReadBytes), words.Commas(o.WriteBytes), words.Commas(o.NeedBytes), fits})
		outputs -= o.WriteBytes
	}
	rows = append(rows,
		[]string{"outputs", "0", words.Commas(max(outputs, 0))},
		[]string{"in all", words.Commas(d.DRAM.ReadBytes), words.Commas(d.DRAM.WriteBytes)})
	a.printFields("DRAM:", terminal.Columns(rows, "lrrrl"))
	a.printField("limit:", "%s", describeLimit(d))
}

func describeLimit(d *domainflow.DomainResult) string {
	working := d.Cycles - d.StallCycles
	if d.ChannelCycles == 0 {
		mean := float64(d.DRAM.ReadBytes+d.DRAM.WriteBytes) / float64(max(working, 1))
		return fmt.Sprintf("compute; DRAM moves %.2f bytes a cycle on average", mean)
	}
	limit := "compute"
	if d.MemoryBound() {
		limit = "memory"
	}
	return fmt.Sprintf("%s; the channel works for %s, and the array works for %s and stalls for %s",
		limit, words.Plural(d.ChannelCycles, "cycle"), words.Commas(working), words.Commas(d.StallCycles))
}

// memoryJSON holds the keys that a run with a memory flag has even where they are 0.
// They take the place of those of the result that it is embedded beside.
type memoryJSON struct {
	StallCycles int64                `json:"stall_cycles"`
	DRAM        domainflow.DRAM      `json:"dram"`
	Operands    []domainflow.Operand `json:"operands"`
}

func memoryJSONOf(use domainflow.MemoryUse) *memoryJSON {
	return &memoryJSON{use.StallCycles, use.DRAM, append([]domainflow.Operand{}, use.Operands...)}
}

// domainJSON is a domain's result, with those keys if memoryJSON is set.
type domainJSON struct {
	domainflow.DomainResult
	*memoryJSON
	PETicks struct {
		domainflow.PETicks
		Stall *int64 `json:"stall,omitempty"`
	} `json:"pe_ticks"`
}

func domainJSONOf(d domainflow.DomainResult, hasMemory bool) domainJSON {
	shown := domainJSON{DomainResult: d}
	shown.PETicks.PETicks = d.PETicks
	if hasMemory {
		shown.memoryJSON = memoryJSONOf(d.MemoryUse)
		shown.PETicks.Stall = &d.PETicks.Stall
	}
	return shown
}
