id: peaktag_source
label: peaktag Source
category: '[peaktag]'
flags: [python]

parameters:
-   id: link
    label: Name
    dtype: string
    default: radio
-   id: format
    label: Type
    dtype: enum
    options: [cf32, ci16, ci8, cu8]
    option_labels: [Complex float, Complex 16-bit, Complex 8-bit, Complex 8-bit unsigned]
    option_attributes:
        port: [complex, sc16, sc8, sc8]
    hide: part
-   id: channels
    label: Channels
    dtype: int
    default: '1'
    hide: ${ 'part' if channels == 1 else 'none' }

outputs:
-   domain: stream
    dtype: ${ format.port }
    multiplicity: ${ channels }

templates:
    imports: from gnuradio import peaktag
    make: peaktag.source(${link}, '${format}', ${channels})

documentation: |-
    The samples and tags of the peaktag Sink of the same name, in this flowgraph or another in the same process.

file_format: 1
