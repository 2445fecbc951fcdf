package archive

import "github.com/toolpipe/toolpipe/builtins/internal/sed"

func (j *job) addRenames(script string) error {
	for script != "" {
		rename, rest, err := sed.CutRename(script)
		if err != nil {
			return err
		}
		j.renames, script = append(j.renames, rename), rest
	}
	return nil
}

func (j *job) rename(name string) string {
	for _, rename := range j.renames {
		name = rename(name)
	}
	return name
}
