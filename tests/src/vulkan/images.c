// Textures and render targets. All stay in the general layout, which serves every use.

#include "job.h"

static const VkImageUsageFlags USAGES[] = {
    [TEXTURE] = VK_IMAGE_USAGE_SAMPLED_BIT,
    [STORAGE_TEXTURE] = VK_IMAGE_USAGE_STORAGE_BIT,
    [COLOR] = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
    [DEPTH] = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
    [ATTRIBUTE] = 0};

static bool is_depth(const Texels *t) { return t->format == VK_FORMAT_D32_SFLOAT; }

static uint32_t at_least_one(uint32_t count) { return count ? count : 1; }

static VkImageSubresourceRange whole(const Texels *t) {
    VkImageAspectFlags aspect = is_depth(t) ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
    return (VkImageSubresourceRange){aspect, 0, t->levels, 0, at_least_one(t->layers)};
}

static VkExtent3D extent_of(const Texels *t, uint32_t level) {
    return (VkExtent3D){at_least_one(t->width >> level), at_least_one(t->height >> level), 1};
}

void create_image(Buffer *b) {
    if (!USAGES[b->role]) return;
    const Texels *t = &b->texels;
    VkImageCreateInfo image = {
        VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D, .format = t->format,
        .extent = extent_of(t, 0), .mipLevels = t->levels, .arrayLayers = whole(t).layerCount,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage =
            USAGES[b->role] | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    VK(vkCreateImage(device, &image, NULL, &b->image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, b->image, &needs);
    b->image_memory = allocate(needs, 0);
    VK(vkBindImageMemory(device, b->image, b->image_memory, 0));

    VkImageViewCreateInfo view = {
        VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = b->image, .format = t->format,
        .viewType = t->layers ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D,
        .subresourceRange = whole(t)};
    VK(vkCreateImageView(device, &view, NULL, &b->view));
    VkSamplerCreateInfo sampler = {VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                   .compareEnable = is_depth(t), .compareOp = VK_COMPARE_OP_LESS,
                                   .maxLod = VK_LOD_CLAMP_NONE};
    VK(vkCreateSampler(device, &sampler, NULL, &b->sampler));
}

// Where a level lies in the buffer and in the image.
static VkBufferImageCopy copy_of(const Buffer *b, uint32_t level) {
    const Texels *t = &b->texels;
    uint32_t before = 0, all = 0;
    for (uint32_t each = 0; each < t->levels; each++) {
        if (each == level) before = all;
        all += extent_of(t, each).width * extent_of(t, each).height * whole(t).layerCount;
    }
    uint32_t texel_size = t->format == VK_FORMAT_R32G32B32A32_SFLOAT ? 16 : 4;
    require(b->data.size == all * texel_size, "an image's bytes do not fit its shape");
    return (VkBufferImageCopy){
        .bufferOffset = before * texel_size, .imageExtent = extent_of(t, level),
        .imageSubresource = {whole(t).aspectMask, level, 0, whole(t).layerCount}};
}

void fill_image(const Buffer *b) {
    if (!b->image) return;
    VkImageMemoryBarrier layout = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, .image = b->image,
                                   .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                   .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                   .subresourceRange = whole(&b->texels)};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &layout);
    for (uint32_t level = 0; level < b->texels.levels; level++) {
        VkBufferImageCopy copy = copy_of(b, level);
        vkCmdCopyBufferToImage(commands, b->handle, b->image, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    }
}

void read_image(const Buffer *b) {
    if (!b->image) return;
    for (uint32_t level = 0; level < b->texels.levels; level++) {
        VkBufferImageCopy copy = copy_of(b, level);
        vkCmdCopyImageToBuffer(commands, b->image, VK_IMAGE_LAYOUT_GENERAL, b->handle, 1, &copy);
    }
}

void release_image(const Buffer *b) {
    vkDestroySampler(device, b->sampler, NULL);
    vkDestroyImageView(device, b->view, NULL);
    vkDestroyImage(device, b->image, NULL);
    vkFreeMemory(device, b->image_memory, NULL);
}
