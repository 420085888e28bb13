package viewer

import "errors"

// mostStrips bounds the queues whose history is sent to the page.
const mostStrips = 500

// A surveyView is what the page adds once the events have all been read.
type surveyView struct {
	BucketWidth uint64                 `json:"bucketWidth,string"`
	Unit        string                 `json:"unit"`
	Activity    []activityView         `json:"activity"`
	Ranges      map[string]*valueRange `json:"ranges"`
	NonFinite   odditiesView           `json:"nonFinite"`
	Unknown     odditiesView           `json:"unknown"`
	Changed     []int                  `json:"changed"` // the buckets in which a value differs from the other run's
	Strips      [][]float32            `json:"strips"`  // the mean jobs over time, by queue
	StripWidth  uint64                 `json:"stripWidth,string"`
	Histograms  []*histogramView       `json:"histograms"`
	Inventory   *inventory             `json:"inventory"` // nil if the overview's stands
	Example     string                 `json:"example"`   // an element to search for
	Damage      string                 `json:"damage"`
	Gaps        []gap                  `json:"gaps"`
}

type activityView struct {
	Domain string    `json:"domain"`
	Means  []float32 `json:"means"` // by bucket
}

type odditiesView struct {
	Count   int        `json:"count"`
	First   *eventView `json:"first"`
	Buckets []int      `json:"buckets"`
}

func (n *oddities) view(chart scale) odditiesView {
	if n.count == 0 {
		return odditiesView{}
	}
	v := odditiesView{Count: n.count, First: viewEvent(&n.first)}
	for _, tick := range n.ticks {
		v.Buckets = append(v.Buckets, chart.bucket(tick))
	}
	return v
}

func (s *subject) viewSurvey() (*surveyView, error) {
	found, err := s.survey()
	o, overviewErr := s.overview()
	changed, changedErr := s.changedTicks()
	histograms, histogramErr := s.histograms()
	if err := errors.Join(err, overviewErr, changedErr, histogramErr); err != nil {
		return nil, err
	}
	v := &surveyView{
		Activity: []activityView{}, Strips: [][]float32{}, Ranges: found.ranges, Damage: errorText(found.damage),
		Example: found.example.String(), StripWidth: found.queues.scale.width, Histograms: histograms,
	}
	if found.damage != nil {
		v.Gaps = damageGaps(s.events, nil, s.growing)
	}
	v.addActivity(found)
	chart := scale{found.chart.ticks, v.BucketWidth}
	v.NonFinite = found.nonFinite.view(chart)
	v.Unknown = found.unknown.view(chart)
	v.Changed = chart.bucketsOf(changed)
	for _, q := range found.queues.all[:min(len(found.queues.all), mostStrips)] {
		strip := make([]float32, len(q.mean))
		for b, mean := range q.mean {
			strip[b] = float32(mean)
		}
		v.Strips = append(v.Strips, strip)
	}
	v.Inventory, err = s.completeInventory(o, found)
	return v, err
}

// addActivity charts the PEs that compute or, if none do, the jobs present.
func (v *surveyView) addActivity(found *survey) {
	v.BucketWidth, v.Unit = found.chart.width, "active PEs"
	for _, d := range found.domains {
		if d.computes.First > d.computes.Last {
			continue
		}
		means := make([]float32, len(d.active))
		for b, busy := range d.active {
			means[b] = float32(busy / found.chart.length(b))
		}
		v.Activity = append(v.Activity, activityView{d.name, means})
	}
	if q := found.queues; len(v.Activity) == 0 && len(q.all) > 0 {
		means := make([]float32, q.scale.count())
		for _, one := range q.all {
			if one.resource.Kind == "system" && len(q.all) > 1 {
				continue // its jobs are those of the others
			}
			for b, mean := range one.mean {
				means[b] += float32(mean)
			}
		}
		v.BucketWidth, v.Unit, v.Activity = q.scale.width, "jobs present, over all resources", []activityView{{Means: means}}
	}
}
