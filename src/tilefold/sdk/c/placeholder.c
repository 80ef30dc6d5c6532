/* libruntime and libascend_hal. Builds name them, but clients reach them only through libascendcl. */
typedef int a_source_must_declare_something;
