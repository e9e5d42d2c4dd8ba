package cli

import "github.com/spf13/cobra"

// RootCommand lets the tests that run real processes, and so cannot be in this package, see the commands.
func RootCommand() *cobra.Command { return (&app{}).rootCommand() }
