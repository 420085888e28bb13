package viewer

import (
	"strconv"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// mostVisits bounds the rows of a waterfall.
const mostVisits = 1000

// A requestView is the visits of a job and of its descendants, or else why there are none.
type requestView struct {
	Job    string      `json:"job"`
	Visits []visitView `json:"visits"`
	More   int         `json:"more"`
	Error  string      `json:"error,omitempty"`
}

// A visitView has an empty text for what the trace does not say. A job that it
// has only as a parent gets one with no resource.
type visitView struct {
	Job        string `json:"job"`
	Parent     string `json:"parent"`
	Depth      int    `json:"depth"`
	Resource   string `json:"resource"`
	Arrival    string `json:"arrival"`
	Completion string `json:"completion"`
}

func viewVisit(v perfmonitor.Visit, depth int) visitView {
	text := func(n uint64, known bool) string {
		if !known {
			return ""
		}
		return strconv.FormatUint(n, 10)
	}
	view := visitView{
		Job: text(v.Job, true), Parent: text(v.Parent, v.HasParent), Depth: depth,
		Arrival: text(v.Arrival, v.Arrived), Completion: text(v.Completion, v.Completed),
	}
	if v.Arrived || v.Completed {
		view.Resource = perfmonitor.Label(v.Resource)
	}
	return view
}

func (s *subject) request(job string) *requestView {
	id, err := trace.ParseJob(job)
	if err != nil {
		return &requestView{Error: err.Error()}
	}
	tree, err := debug.JobTree(s.events, id)
	if len(tree) == 0 {
		return &requestView{Error: errorText(err)}
	}
	v := &requestView{Job: strconv.FormatUint(id, 10)}
	for _, job := range tree {
		visits := job.Visits
		if len(visits) == 0 {
			visits = []perfmonitor.Visit{{Job: job.ID}}
		}
		for _, visit := range visits {
			if len(v.Visits) < mostVisits {
				v.Visits = append(v.Visits, viewVisit(visit, job.Depth))
			} else {
				v.More++
			}
		}
	}
	return v
}

// allVisits returns those with ids, from which an exported page puts together any request.
func (s *subject) allVisits() ([]visitView, error) {
	views := []visitView{}
	for v, err := range perfmonitor.Visits(s.events, trace.Filter{}) {
		if err != nil {
			return nil, err
		}
		if v.HasJob {
			views = append(views, viewVisit(v, 0))
		}
	}
	return views, nil
}
