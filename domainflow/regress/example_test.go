package regress_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/systole/systole/domainflow/regress"
)

func ExampleCheck() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	ctx, path := context.Background(), filepath.Join(dir, "matmul.json")
	if err := regress.Save(ctx, path, regress.Recipe{Program: "matmul"}, regress.Options{}); err != nil {
		fmt.Println(err)
	} else if outcome, err := regress.Check(ctx, path, regress.Options{}); err != nil {
		fmt.Println(err)
	} else {
		fmt.Println(outcome.Result.Cycles, "cycles; changed:", outcome.Changed())
	}
	// Output: 10 cycles; changed: false
}
