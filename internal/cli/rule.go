package cli

type ruleCommands struct{}
