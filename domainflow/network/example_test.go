package network_test

import (
	"context"
	"fmt"
	"log"

	"github.com/systole/systole/domainflow/network"
)

func Example() {
	n := &network.Network{Name: "tiny", Layers: []network.Layer{
		{Name: "conv", Height: 8, Width: 8, Channels: 3, FilterHeight: 3, FilterWidth: 3, Filters: 5},
	}}
	designs, err := network.Sweep{
		Base:      network.Design{Array: [2]int{4, 4}},
		Dataflows: []network.Dataflow{network.OutputStationary, network.WeightStationary},
	}.Designs()
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range designs {
		report, err := n.Verify(context.Background(), d, network.VerifyOptions{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(d.Dataflow, report.Cycles, "cycles,", report.DRAM.ReadBytes, "bytes read")
	}
	// Output:
	// os 594 cycles, 327 bytes read
	// ws 644 cycles, 327 bytes read
}
