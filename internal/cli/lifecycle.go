package cli

type lifecycleCommands struct{}
