package cli

type accountCommands struct{}
