package cli

type starCommands struct{}
