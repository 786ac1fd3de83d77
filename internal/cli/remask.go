package cli

type remaskCommands struct{}
