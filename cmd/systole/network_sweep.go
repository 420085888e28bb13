package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow/network"
	"github.com/systole/systole/internal/words"
)

// unlimited stands for no limit in the lists of --buffer and --bandwidth.
const unlimited = "unlimited"

// sweepFlags are the flags of network that choose its designs.
type sweepFlags struct {
	sweep      network.Sweep
	configPath string
	energyPath string
	buffers    []bufferSize
}

// A bufferSize is an item of --buffer. Without an operand it is for all of them.
type bufferSize struct {
	operand string
	bytes   int64
}

func (s *sweepFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.configPath, "config", "", "take what the flags leave out from this SCALE-Sim configuration `file`")
	listFlag(cmd, &s.sweep.Arrays, parseRectangle, "array", "the rows and columns of PEs, a `list` such as 16x16,32x32 (default 32x32)")
	listFlag(cmd, &s.sweep.Dataflows, network.ParseDataflow, "dataflow", "a `list` of os, ws and is: output, weight or input stationary (default ws)")
	listFlag(cmd, &s.buffers, parseBufferSize, "buffer", "a `list` of sizes for each operand's buffer, such as 64K,1M, or of its own, as in ofmap=256K (default unlimited)")
	listFlag(cmd, &s.sweep.Bandwidths, parseBandwidthLimit, "bandwidth", "the bytes a cycle to and from DRAM, a `list` such as 8,16 (default unlimited)")
	energyFlag(cmd, &s.energyPath)
}

func (s *sweepFlags) sources() []namedFile {
	return []namedFile{{"--config", s.configPath}, {"--energy", s.energyPath}}
}

func parseRectangle(text string) ([2]int, error) {
	extents, err := parseArray(text)
	if err != nil || len(extents) != 2 {
		return [2]int{}, errors.New("want rows and columns, as in 32x32 or 16x16,32x32")
	}
	return [2]int(extents), nil
}

func parseBufferSize(text string) (b bufferSize, err error) {
	if operand, size, named := strings.Cut(text, "="); named {
		b.operand = strings.TrimSpace(operand)
		text = strings.TrimSpace(size)
		if b.operand == "" {
			return b, errors.New("want an operand before the =, as in ofmap=256K")
		}
	}
	b.bytes = network.Unlimited
	if text != unlimited {
		b.bytes, err = words.ParseSizeOrZero(text)
	}
	return b, err
}

func parseBandwidthLimit(text string) (float64, error) {
	if text == unlimited {
		return 0, nil
	}
	return parseBandwidth(text)
}

// designs returns the combinations of the flags, over the configuration.
func (s *sweepFlags) designs(a *app) ([]network.Design, error) {
	if s.configPath != "" {
		f, err := os.Open(s.configPath)
		if err != nil {
			return nil, plainPath(err)
		}
		defer f.Close()
		base, warnings, err := network.ReadDesign(s.configPath, f)
		if err != nil {
			return nil, err
		}
		a.warnAll(warnings)
		s.sweep.Base = base
	}
	prices, err := a.readEnergyTable(s.energyPath)
	if err != nil {
		return nil, err
	}
	s.sweep.Base.Prices = &prices
	s.sweep.Buffers, s.sweep.OperandBuffers = bufferChoices(s.buffers)
	return s.sweep.Designs()
}

// bufferChoices returns a choice for each size that is for all operands, and each operand's own sizes.
func bufferChoices(items []bufferSize) (choices []map[string]int64, own map[string][]int64) {
	own = map[string][]int64{}
	for _, item := range items {
		if item.operand != "" {
			own[item.operand] = append(own[item.operand], item.bytes)
			continue
		}
		choice := map[string]int64{}
		for _, name := range network.Operands() {
			choice[name] = item.bytes
		}
		choices = append(choices, choice)
	}
	return choices, own
}
