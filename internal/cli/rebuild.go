package cli

type rebuildCommands struct{}
