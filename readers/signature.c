/* Tells from its first bytes that a file or a stream is something other than raw samples.
 *
 * Raw samples can start with any bytes, so each signature here is at least 32 bits that noise,
 * silence and a steady level do not give. A shorter one is checked further. */
#include <ctype.h>
#include <string.h>

#include "readers/containers.h"

#define NAME_IT "name the file instead"
#define UNPACK(how) "unpack it first, with " how
#define TO_WAV "convert it with: ffmpeg -i FILE -c:a pcm_f32le x.wav"
#define TO_NPY(load) "convert it in Python: numpy.save(\"x.npy\", " load ")"
#define EXPORT "export its samples as a raw, WAV or .npy file"
#define NO_SAMPLES "name a recording instead"
#define FROM_MAT TO_NPY("scipy.io.loadmat(FILE)[NAME]")
#define FROM_HDF5 TO_NPY("h5py.File(FILE)[NAME][:]")
#define MARK(text) text, sizeof(text) - 1

enum { ANYWHERE = -1 };

/* The first that matches counts. */
static const struct {
    int at;
    const char *bytes;
    size_t length;
    const char *what, *remedy;
    bool (*open)(recording *self);
} marks[] = {
    {8, MARK("WAVE"), "a WAV file", NAME_IT, wav_open},
    {0, MARK("\x93NUMPY"), "a NumPy file", NAME_IT, npy_open},
    {0, MARK("MATLAB 7.3"), "a MATLAB 7.3 file", FROM_HDF5},
    {0, MARK("MATLAB "), "a MATLAB file", FROM_MAT},
    {0, MARK("Octave-1-"), "an Octave file", "save it with -v7, and " FROM_MAT},
    {0, MARK("\x89HDF\r\n"), "an HDF5 file", FROM_HDF5},
    {512, MARK("\x89HDF\r\n"), "an HDF5 file", FROM_HDF5},
    {0, MARK("PK\3\4"), "a zip or .npz archive", UNPACK("unzip; a .npz holds .npy files")},
    {257, MARK("ustar"), "a tar archive", UNPACK("tar -xf, or rename it to .sigmf if it is SigMF")},
    {4, MARK("1AY&SY"), "a bzip2 file", UNPACK("bunzip2")},
    {0, MARK("\3757zXZ\0"), "an xz file", UNPACK("unxz")},
    {0, MARK("\x28\xb5\x2f\xfd"), "a zstd file", UNPACK("unzstd")},
    {0, MARK("\x04\x22\x4d\x18"), "an lz4 file", UNPACK("unlz4")},
    {0, MARK("7z\xbc\xaf\x27\x1c"), "a 7z archive", UNPACK("7z x")},
    {0, MARK("Rar!\x1a\x07"), "a RAR archive", UNPACK("unrar x")},
    {ANYWHERE, MARK("core.multiarray"), "a Python pickle", TO_NPY("pickle.load(FILE)")},
    {ANYWHERE, MARK("core.numeric"), "a Python pickle", TO_NPY("pickle.load(FILE)")},
    {0, MARK("fLaC"), "a FLAC file", TO_WAV},
    {0, MARK("OggS\0"), "an Ogg file", TO_WAV},
    {0, MARK("ID3\2\0"), "an MP3 file", TO_WAV},
    {0, MARK("ID3\3\0"), "an MP3 file", TO_WAV},
    {0, MARK("ID3\4\0"), "an MP3 file", TO_WAV},
    {0, MARK("riff\x2e\x91"), "a Wave64 file", TO_WAV},
    {0, MARK("wvpk"), "a WavPack file", TO_WAV},
    {0, MARK("caff\0\1"), "a CAF file", TO_WAV},
    {0, MARK(".snd\0"), "an AU file", TO_WAV},
    {8, MARK("AIFF"), "an AIFF file", TO_WAV},
    {8, MARK("AIFC"), "an AIFF file", TO_WAV},
    {4, MARK("ftyp"), "an MP4 file", TO_WAV},
    {0, MARK("\x1a\x45\xdf\xa3"), "a Matroska file", TO_WAV},
    {ANYWHERE, MARK("\2\0\7rx_rate"), "a GNU Radio metadata file",
     "convert it with a File Meta Source block and a File Sink"},
    {0, MARK("BLUEEEEI"), "a BLUE file", EXPORT},
    {0, MARK("BLUEIEEE"), "a BLUE file", EXPORT},
    {0, MARK("TDSm"), "a TDMS file", EXPORT},
    {0, MARK("ZIQ_"), "a SatDump ZIQ file", EXPORT},
    {0, MARK("SIMPLE  ="), "a FITS file", EXPORT},
    {0, MARK("CDF\1\0"), "a netCDF file", EXPORT},
    {0, MARK("CDF\2\0"), "a netCDF file", EXPORT},
    {0, MARK("PAR1\x15"), "a Parquet file", EXPORT},
    {0, MARK("SQLite format"), "an SQLite file", EXPORT},
    {0, MARK("\xd4\xc3\xb2\xa1\2\0"), "a packet capture", EXPORT},
    {0, MARK("\x4d\x3c\xb2\xa1\2\0"), "a packet capture", EXPORT},
    {8, MARK("\x4d\x3c\x2b\x1a\1\0"), "a packet capture", EXPORT},
    {0, MARK("\x89PNG\r\n"), "a PNG picture", NO_SAMPLES},
    {6, MARK("JFIF\0"), "a JPEG picture", NO_SAMPLES},
    {0, MARK("%PDF-"), "a PDF document", NO_SAMPLES},
    {ANYWHERE, MARK("{TYPE:"), "a Rohde & Schwarz .wv file", NAME_IT, wv_open},
    {ANYWHERE, MARK("{WAVEFORM-"), "a Rohde & Schwarz .wv file", NAME_IT, wv_open},
};

static bool has_mark(const unsigned char *head, size_t length, int at, const char *bytes,
                     size_t count) {
    if (at == ANYWHERE)
        return memmem(head, length, bytes, count) != NULL;
    return (size_t)at + count <= length && memcmp(head + at, bytes, count) == 0;
}

/* After the mark come flags, the time, the effort and the writer's system. */
static bool is_gzip(const unsigned char *head, size_t length) {
    return length >= 10 && has_mark(head, length, 0, MARK("\x1f\x8b\x08")) && head[3] < 32 &&
           (head[8] & ~6) == 0 && (head[9] < 20 || head[9] == 255);
}

/* Version 4 has no mark. Five numbers lead: a type in decimal digits, rows, columns, whether it is
 * complex, and the length of the variable's name, which follows. */
static bool is_old_matlab(const unsigned char *head, size_t length, bool big_endian) {
    enum { NAME = 20, LONGEST_NAME = 64 };
    if (length <= NAME + 1)
        return false;
    const uint64_t type = number_in_order(head, 4, big_endian) - (big_endian ? 1000 : 0);
    const uint64_t name_bytes = number_in_order(head + 16, 4, big_endian);
    size_t end = NAME;
    while (end < length - 1 && (isalnum(head[end]) || head[end] == '_'))
        end++;
    return type <= 52 && type % 10 <= 2 && number_in_order(head + 12, 4, big_endian) <= 1 &&
           number_in_order(head + 4, 4, big_endian) > 0 && isalpha(head[NAME]) && !head[end] &&
           name_bytes == end + 1 - NAME && name_bytes <= LONGEST_NAME;
}

/* The bytes of the MPEG layer III frame that has this header, or 0 if it is none. */
static size_t mp3_frame_bytes(const unsigned char *header) {
    static const unsigned kilobits[2][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}};
    static const unsigned hertz[] = {44100, 48000, 32000, 0};
    const unsigned version = header[1] >> 3 & 3, rate = hertz[header[2] >> 2 & 3];
    const unsigned speed = kilobits[version == 3][header[2] >> 4];
    if (header[0] != 0xFF || (header[1] & 0xE6) != 0xE2 || version == 1 || !rate || !speed)
        return 0;
    return (version == 0 ? 288000 : 144000) * speed / rate + (header[2] >> 1 & 1);
}

/* A few small negative samples can look like one header, so three consecutive frames must match.
 * A steady level or a short cycle is ruled out, as it repeats the header within the frame. */
static bool is_bare_mp3(const unsigned char *head, size_t length) {
    for (size_t frames = 0, at = 0, bytes; frames < 3; frames++, at += bytes) {
        bytes = at + 4 <= length ? mp3_frame_bytes(head + at) : 0;
        if (bytes == 0 || head[at + 1] != head[1] || (head[at + 2] ^ head[2]) & 0x0C)
            return false;
    }
    return !memmem(head + 1, mp3_frame_bytes(head) - 1, head, 4);
}

/* A byte order mark, or the typographer's minus, which may be much of a file of numbers. */
static bool is_utf8_sign(const unsigned char *head, size_t length, size_t at) {
    return has_mark(head, length, (int)at, MARK("\xef\xbb\xbf")) ||
           has_mark(head, length, (int)at, MARK("\xe2\x88\x92"));
}

/* Samples can all be printable, as a quiet cu8 a little below 127 is. So text must also have line
 * ends, which noise cannot reach without the control codes around them, or be one row of numbers.
 * A character is `width` bytes. */
static bool is_text(const unsigned char *head, size_t length, size_t width, bool big_endian) {
    const size_t count = length / width;
    size_t foreign = 0, lines = 0, digits = 0, separators = 0, late_words = 0;
    for (size_t i = 0; i < count; i++) {
        if (width == 1 && is_utf8_sign(head, length, i)) {
            i += 2;
            continue;
        }
        const uint64_t code = number_in_order(head + i * width, width, big_endian);
        const int letter = code < 128 ? (int)code : '?';
        if (iscntrl(letter) && letter != '\t' && letter != '\n' && letter != '\r')
            return false;
        foreign += code >= 128;
        lines += letter == '\n' || letter == '\r';
        digits += isdigit(letter) != 0;
        separators += strchr(" \t,;", letter) != NULL;
        late_words += i >= count / 2 && !strchr("0123456789+-.eEij \t,;()[]{}\"", letter);
    }
    const bool has_lines = lines > 0 && digits + separators > 0;
    const bool is_one_row = late_words == 0 && separators >= 7 && 2 * digits > separators;
    return foreign <= count / 8 && (has_lines || is_one_row);
}

signature signature_of(const unsigned char *head, size_t length) {
    if (length >= SDRIQ_HEADER && sdriq_is_intact(head))
        return (signature){"an SDRangel file", NAME_IT, sdriq_open};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (has_mark(head, length, marks[i].at, marks[i].bytes, marks[i].length))
            return (signature){marks[i].what, marks[i].remedy, marks[i].open};
    if (is_gzip(head, length))
        return (signature){"a gzip file", UNPACK("gunzip")};
    if (is_old_matlab(head, length, false) || is_old_matlab(head, length, true))
        return (signature){"a MATLAB 4 file", FROM_MAT};
    if (is_bare_mp3(head, length))
        return (signature){"an MP3 file", TO_WAV};
    if (is_text(head, length, 1, false) || is_text(head, length, 2, false) ||
        is_text(head, length, 2, true) || is_text(head, length, 4, false))
        return (signature){
            "text", "if it is columns of I and Q, " TO_NPY("numpy.loadtxt(FILE, delimiter=\",\")")};
    return (signature){0};
}
