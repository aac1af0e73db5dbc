package supervisor

import (
	"time"

	"delegate/contracts/printed"
	"delegate/status/usage"
)

// Usage totals the runs since a time, once for each grouping. With here, only this repository's.
func (d *Service) Usage(here bool, since time.Time, groupings ...string) (reports []*printed.UsageReport, err error) {
	rows, err := d.List(here)
	if err != nil {
		return nil, err
	}
	for _, by := range groupings {
		report, err := usage.Totals(rows, since, by)
		if err != nil {
			return nil, err
		}
		if by == usage.ByAgent {
			usage.AddTries(report, d.pieces().Tries(rows))
		}
		reports = append(reports, report)
	}
	return reports, nil
}
