package spec

// Opaque is a Job with no exported field. The public package job gives its Job this
// form, so that the types of keys can change without breaking other people's programs.
type Opaque struct{ job *Job }

// Opaque wraps the job.
func (j *Job) Opaque() *Opaque { return &Opaque{j} }

// Job unwraps the job.
func (o *Opaque) Job() *Job { return o.job }
