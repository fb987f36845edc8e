#include "tools/scope/renderer.h"

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>
#include <math.h>

enum { SURFACE, PALETTE, PAGE }; /* the textures, and their units */
enum { PALETTE_COLOURS = 256 };

/* One triangle covers the viewport, where `place` runs from 0 to 1. */
static const char vertex_shader[] = "#version 330 core\n"
                                    "out vec2 place;\n"
                                    "void main() {\n"
                                    "    place = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;\n"
                                    "    gl_Position = vec4(place * 2.0 - 1.0, 0.0, 1.0);\n"
                                    "}\n";

/* A pixel shows the highest of the cells that start in it, so a small window hides no peak. */
static const char heat_shader[] =
    "#version 330 core\n"
    "uniform sampler2D surface, palette;\n"
    "uniform ivec4 box;\n"
    "uniform ivec2 cells;\n"
    "uniform float highest;\n"
    "out vec4 colour;\n"
    "void main() {\n"
    "    ivec2 pixel = ivec2(gl_FragCoord.xy) - box.xy, first = pixel * cells / box.zw;\n"
    "    ivec2 end = max(first + 1, (pixel + 1) * cells / box.zw);\n"
    "    float score = 0.0;\n"
    "    for (int row = first.y; row < end.y; row++)\n"
    "        for (int column = first.x; column < end.x; column++)\n"
    "            score = max(score, texelFetch(surface, ivec2(column, row), 0).r);\n"
    "    int level = int(255.0 * sqrt(min(score / highest, 1.0)) + 0.5);\n"
    "    colour = vec4(texelFetch(palette, ivec2(level, 0), 0).rgb, 1.0);\n"
    "}\n";

static const char page_shader[] =
    "#version 330 core\n"
    "uniform sampler2D page;\n"
    "in vec2 place;\n"
    "out vec4 colour;\n"
    "void main() { colour = texture(page, vec2(place.x, 1.0 - place.y)); }\n";

static void attach_shader(GLuint program, GLenum kind, const char *source) {
    const GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glDeleteShader(shader);
}

static GLuint make_program(const char *fragment_shader) {
    const GLuint program = glCreateProgram();
    attach_shader(program, GL_VERTEX_SHADER, vertex_shader);
    attach_shader(program, GL_FRAGMENT_SHADER, fragment_shader);
    glLinkProgram(program);
    GLint linked = 0;
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    if (!linked) {
        char log[512] = "";
        glGetProgramInfoLog(program, sizeof log, NULL, log);
        exit_running("OpenGL refuses the scope's shaders (%s); update its driver", log);
    }
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "surface"), SURFACE);
    glUniform1i(glGetUniformLocation(program, "palette"), PALETTE);
    glUniform1i(glGetUniformLocation(program, "page"), PAGE);
    return program;
}

/* Cairo's pixels are 32-bit words, with blue in the lowest byte. */
#define CAIRO_PIXELS GL_BGRA, GL_UNSIGNED_INT_8_8_8_8_REV

renderer renderer_open(void) {
    renderer self = {.heat_program = make_program(heat_shader),
                     .page_program = make_program(page_shader)};
    GLuint no_vertices = 0, textures[PAGE + 1];
    glGenVertexArrays(1, &no_vertices);
    glBindVertexArray(no_vertices);
    glGenBuffers(PIXEL_BUFFERS, self.pixel_buffers);
    glGenTextures(PAGE + 1, textures);
    for (GLenum unit = SURFACE; unit <= PAGE; unit++) {
        glActiveTexture(GL_TEXTURE0 + unit);
        glBindTexture(GL_TEXTURE_2D, textures[unit]);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    }
    uint32_t colours[PALETTE_COLOURS];
    for (int i = 0; i < PALETTE_COLOURS; i++)
        colours[i] = picture_heat_colour(pow(i / (PALETTE_COLOURS - 1.0), 2));
    glActiveTexture(GL_TEXTURE0 + PALETTE);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, PALETTE_COLOURS, 1, 0, CAIRO_PIXELS, colours);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
    return self;
}

void renderer_shape(renderer *self, size_t columns, size_t rows) {
    self->columns = (int)columns;
    self->rows = (int)rows;
    for (int i = 0; i < PIXEL_BUFFERS; i++) {
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, self->pixel_buffers[i]);
        glBufferData(GL_PIXEL_UNPACK_BUFFER, (GLsizeiptr)(columns * rows * sizeof(float)), NULL,
                     GL_STREAM_COPY);
    }
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    float *zeros = allocate(columns * rows, sizeof *zeros);
    glActiveTexture(GL_TEXTURE0 + SURFACE);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_R32F, self->columns, self->rows, 0, GL_RED, GL_FLOAT, zeros);
    free(zeros);
}

unsigned renderer_next_buffer(renderer *self) {
    return self->pixel_buffers[self->turn++ % PIXEL_BUFFERS];
}

void renderer_load(const renderer *self, unsigned pixel_buffer, const float *scores) {
    glActiveTexture(GL_TEXTURE0 + SURFACE);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, pixel_buffer);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, self->columns, self->rows, GL_RED, GL_FLOAT,
                    pixel_buffer ? NULL : scores);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
}

cairo_surface_t *renderer_page(renderer *self, int width, int height) {
    if (width == self->page_width && height == self->page_height)
        return self->page;
    cairo_surface_destroy(self->page);
    self->page = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, width, height);
    if (cairo_surface_status(self->page) != CAIRO_STATUS_SUCCESS)
        exit_running("out of memory for a picture of %d by %d", width, height);
    self->page_width = width;
    self->page_height = height;
    glActiveTexture(GL_TEXTURE0 + PAGE);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, CAIRO_PIXELS, NULL);
    return self->page;
}

void renderer_draw(const renderer *self, cairo_rectangle_t hole, size_t columns, double highest) {
    glActiveTexture(GL_TEXTURE0 + PAGE);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, self->page_width, self->page_height, CAIRO_PIXELS,
                    cairo_image_surface_get_data(self->page));
    const int left = (int)floor(hole.x),
              bottom = self->page_height - (int)ceil(hole.y + hole.height);
    const int width = (int)ceil(hole.x + hole.width) - left,
              height = self->page_height - (int)floor(hole.y) - bottom;
    const GLuint heat = self->heat_program;
    glUseProgram(heat);
    glUniform4i(glGetUniformLocation(heat, "box"), left, bottom, width, height);
    glUniform2i(glGetUniformLocation(heat, "cells"), (int)columns, self->rows);
    glUniform1f(glGetUniformLocation(heat, "highest"), (float)highest);
    glViewport(left, bottom, width, height);
    glDrawArrays(GL_TRIANGLES, 0, 3);

    glUseProgram(self->page_program);
    glViewport(0, 0, self->page_width, self->page_height);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glFlush();
}

cairo_surface_t *renderer_read(const renderer *self) {
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, self->page_width, self->page_height);
    unsigned char *pixels = cairo_image_surface_get_data(image);
    const size_t pitch = (size_t)cairo_image_surface_get_stride(image);
    for (int row = 0; pixels && row < self->page_height; row++) /* OpenGL counts from the bottom */
        glReadPixels(0, self->page_height - 1 - row, self->page_width, 1, CAIRO_PIXELS,
                     pixels + (size_t)row * pitch);
    cairo_surface_mark_dirty(image);
    return image;
}
