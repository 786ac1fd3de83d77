package cli

type syncCommands struct{}
