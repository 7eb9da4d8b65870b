package worldsync

import "os"

func dropFromCache(*os.File) {}
