package cli

type rotationCommands struct{}
