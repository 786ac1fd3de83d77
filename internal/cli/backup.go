package cli

type backupCommands struct{}
