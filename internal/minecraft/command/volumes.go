package command

import "slices"

// CoversServer is true if a name that the user has given to the action Volumes is the server's, or its stateful set's.
// An empty one covers all.
func CoversServer(name, server string) bool {
	isItsSet := func(other candidate) bool { return other.member != 0 && other.name == name }
	return name == "" || name == server || slices.ContainsFunc(candidates(server), isItsSet)
}
