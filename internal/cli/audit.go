package cli

import (
	"errors"
	"fmt"
	"strconv"
)

type auditCommands struct {
	Verify auditVerify `cmd:"" help:"Check every chain for edits and gaps. Fails if there are any."`
}

type auditVerify struct{ outputFlag }

func (c *auditVerify) Run(e *env) error {
	control, err := e.control()
	if err != nil {
		return err
	}
	report, err := control.Audit.Verify(e.ctx)
	if err != nil {
		return err
	}
	// A wiped log and a mistyped folder both look like this, so it must not pass.
	if report.Chains == 0 {
		return errors.New("there is no audit log to verify; check --data")
	}
	if len(report.Findings) == 0 {
		return c.print(e, report, [][]string{{fmt.Sprintf("The audit log is intact (chains: %d, entries: %d).", report.Chains, report.Entries)}})
	}
	rows := [][]string{{"CHAIN", "DAMAGE", "FIRST", "LAST"}}
	for _, f := range report.Findings {
		rows = append(rows, []string{f.Chain, string(f.Damage), strconv.FormatInt(f.First, 10), strconv.FormatInt(f.Last, 10)})
	}
	return errors.Join(c.print(e, report, rows), errors.New("the audit log is damaged"))
}
