// Command skerry joins Kubernetes clusters into one platform, and runs on each of them.
package main

import (
	"os"

	"skerry.dev/skerry/internal/cli"
)

func main() { os.Exit(cli.Execute(cli.New())) }
