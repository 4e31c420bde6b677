package datacmd

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/cmd/internal/sizeflags"
	"github.com/weir/weir/components"
	"github.com/weir/weir/components/profile"
	"github.com/weir/weir/dml/batch"
)

func (e engine) profileCommand() *cli.Command {
	return &cli.Command{
		Name: "profile", ArgsUsage: "[FORMAT] URL...", Usage: "Describe the values of each field, and find candidate keys", Action: e.sized(engine.profile),
		Flags: e.withReaderFlags(sizeflags.With(
			&cli.IntFlag{Name: "top", Value: 5, Usage: "show the `N` commonest values and patterns"},
			option("json", "print the profile as JSON"),
			option("html", "print the profile as a page with histograms"),
		)...),
	}
}

func (e engine) profile(c *cli.Context) error {
	const mostTop = 10_000
	r, err := e.parseReading(c)
	switch {
	case err != nil:
		return err
	case len(r.urls) == 0:
		return usage(c)
	case c.Int("top") < 0 || c.Int("top") > mostTop:
		return usageError("--top must be from 0 to %d", mostTop)
	case c.Bool("json") && c.Bool("html"):
		return usageError("give either --json or --html")
	}
	if !c.IsSet("validate") && !describesItself(r.urls[0]) {
		r.settings = append(r.settings, components.Set("validate", "on_use"))
	}
	var p *profile.Profile
	var misfits visitor
	_, err = r.into(c.Context, func(b *components.Binding) components.Component {
		p = profile.New(b.In().Type, c.Int("top"))
		return withMisfits{Component: p, misfits: &misfits}
	})
	if err != nil {
		return err
	}
	report := p.Report()
	report.URLs, report.Misfits = r.urls, misfits.misfits
	if search := p.SearchPairs(report); search != nil && slices.ContainsFunc(r.urls, isStream) {
		report.PairsNotTried += len(search.Keys())
	} else if search != nil {
		_, err := r.into(c.Context, func(*components.Binding) components.Component {
			return withMisfits{Component: search, misfits: &visitor{}}
		})
		if err != nil && !errors.Is(err, profile.ErrNoKey) {
			return err
		}
		report.Keys = append(report.Keys, search.Keys()...)
	}
	switch {
	case c.Bool("json"):
		err = writeJSON(c.App.Writer, report)
	case c.Bool("html"):
		err = report.WriteHTML(c.App.Writer)
	default:
		err = report.WriteText(c.App.Writer)
	}
	misfits.sound.Store(report.Records)
	return errors.Join(err, misfits.fault(strings.Join(r.urls, ", ")))
}

// withMisfits makes a consumer of a component that has only the port named in.
type withMisfits struct {
	components.Component
	components.Operator
	misfits *visitor
}

func (m withMisfits) Plan(outputs components.Demands) components.Plan {
	plan := m.Component.Plan(outputs)
	plan.Inputs["error"], plan.Holds = errorDemand(), append(plan.Holds, "error")
	return plan
}

func (m withMisfits) Start(env *components.Env) (_ components.Operator, err error) {
	m.Operator, err = m.Component.Start(env)
	return m, err
}

func (m withMisfits) Push(w *components.Worker, port string, b *batch.Batch) error {
	if port == "error" {
		return m.misfits.Push(w, port, b)
	}
	return m.Operator.Push(w, port, b)
}
