// Package cli is the commands. Every flag is also a PEERLENS_* variable.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"peerlens/internal/app"
)

type root struct {
	app.Options
	LogLevel slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error."`

	Demo  demoCommand  `cmd:"" help:"Serve, with generated partners and live traffic."`
	Serve serveCommand `cmd:"" help:"Serve the API and the console."`
	accountCommands
	placementCommands
	clickhouseCommands
	coldCommands
	kafkaCommands
	rebuildCommands
	starCommands
	lifecycleCommands
	backupCommands
	damageCommands
	folderCommands
	databaseCommands
	rotationCommands
	remaskCommands
	ruleCommands
	syncCommands
	importCommands

	Ready   readyCommand   `cmd:"" help:"Fail unless the server on this machine is ready. For health checks."`
	Version versionCommand `cmd:"" help:"Print the versions of this program and of its engine."`
}

// env is what a command runs with.
type env struct {
	// ctx ends at the first SIGINT or SIGTERM.
	ctx            context.Context
	stdin          io.Reader
	stdout, stderr io.Writer
	options        app.Options
	opened         []io.Closer
}

// control opens the control database alone. It is closed when the command ends.
func (e *env) control() (*app.Control, error) {
	c, err := app.OpenControl(e.ctx, e.options)
	if err == nil {
		e.opened = append(e.opened, c)
	}
	return c, err
}

// app opens the whole installation, beside a running server if there is one. It is closed when the command ends.
func (e *env) app() (*app.App, error) {
	a, err := app.Open(e.ctx, e.options)
	if err == nil {
		e.opened = append(e.opened, a)
	}
	return a, err
}

// Main runs the command in os.Args, and returns the exit code.
func Main(specification []byte) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	e := &env{ctx: ctx, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	if err := run(e, os.Args[1:], specification); err != nil {
		fmt.Fprintln(os.Stderr, "peerlens:", err)
		return 1
	}
	return 0
}

func run(e *env, args []string, specification []byte) error {
	var flags root
	parser, err := kong.New(&flags, kong.Name("peerlens"), kong.DefaultEnvars("PEERLENS"), kong.Writers(e.stdout, e.stderr),
		kong.Description("Analytics that a platform gives its own partners."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}))
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see --help)", withoutPasswords(err))
	}
	e.options = flags.Options
	e.options.Log = slog.New(slog.NewJSONHandler(e.stderr, &slog.HandlerOptions{Level: flags.LogLevel}))
	e.options.Progress, e.options.Now, e.options.Specification = e.stderr, time.Now, specification
	err = command.Run(e)
	for _, closer := range slices.Backward(e.opened) {
		err = errors.Join(err, closer.Close())
	}
	return err
}
