// What the parts of the runner share.

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

enum { MAX_BUFFERS = 64, MAX_SETS = 8 };

typedef struct {
    uint32_t size;
    char *bytes; // followed by a zero, so that a name is a C string
} Blob;

// As `Role` in mod.rs.
typedef enum { STORAGE, UNIFORM, TEXTURE, STORAGE_TEXTURE, ADDRESS, COLOR, DEPTH, ATTRIBUTE } Role;

// As `Texels` in texels.rs.
typedef struct {
    uint32_t format, width, height, layers, levels; // no layers: not an array
} Texels;

// An image is filled from its buffer before the job, and copied back to it afterwards.
typedef struct {
    uint32_t set, binding; // of an attribute, `binding` is the location
    Role role;
    Texels texels;
    Blob data;
    VkBuffer handle;
    VkDeviceMemory memory, image_memory;
    void *mapped;
    VkImage image;
    VkImageView view;
    VkSampler sampler;
} Buffer;

typedef struct {
    uint32_t groups[3];
    Blob entry;
    VkPipeline pipeline;
} Dispatch;

typedef struct {
    struct {
        uint32_t first_vertex, vertices, first_instance, instances;
    } ranges;
    Blob vertex_spirv; // empty if nothing is drawn
    VkPipeline pipeline;
} Draw;

typedef struct {
    Blob spirv, push_constants;
    uint32_t buffer_count, dispatch_count, set_count;
    Buffer buffers[MAX_BUFFERS];
    Dispatch *dispatches;
    Draw draw;
    VkDescriptorSetLayout set_layouts[MAX_SETS];
    VkDescriptorSet sets[MAX_SETS];
    VkDescriptorPool pool;
    VkPipelineLayout layout;
    VkShaderModule module;
} Job;

static inline void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

#define VK(call) require((call) >= VK_SUCCESS, #call " failed")

// runner.c
extern VkDevice device;
extern VkCommandBuffer commands;
VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags wanted);
VkShaderModule create_module(Blob spirv);

// images.c: each does nothing for a buffer whose role has no image.
void create_image(Buffer *b);
void fill_image(const Buffer *b);
void read_image(const Buffer *b);
void release_image(const Buffer *b);

// draw.c
void draw(Job *job);
