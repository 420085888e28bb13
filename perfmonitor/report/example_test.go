package report_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/systole/systole/perfmonitor/report"
)

func Example() {
	destination := "off" // from a flag: a file or a URL
	suite := report.Start(report.Options{Destination: destination, Client: "mysim", Version: "1.4.0", Type: "check"})

	run := suite.Child("run")
	run.AddJobs(63, 1)
	_ = run.Finish(1, errors.New("one job gave a wrong result")) // only the root warns
	fmt.Println(run.ParentID() == suite.ID())

	if warning := suite.Finish(1, nil); warning != nil {
		log.Print(warning)
	}
	// Output: true
}
