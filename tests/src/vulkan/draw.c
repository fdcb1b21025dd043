// Draws a list of triangles over the whole of a job's targets, with no blending and no culling.

#include "job.h"

// The fixed-function state that follows from a job's buffers.
typedef struct {
    uint32_t color_count, attribute_count;
    VkRect2D area;
    VkFormat color_formats[MAX_BUFFERS], depth_format;
    VkRenderingAttachmentInfo colors[MAX_BUFFERS], depth;
    VkPipelineColorBlendAttachmentState masks[MAX_BUFFERS];
    VkVertexInputBindingDescription streams[MAX_BUFFERS];
    VkVertexInputAttributeDescription attributes[MAX_BUFFERS];
} State;

static void add_target(State *state, const Buffer *b) {
    VkRenderingAttachmentInfo target = {VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                        .imageView = b->view,
                                        .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    state->area.extent = (VkExtent2D){b->texels.width, b->texels.height};
    if (b->role == DEPTH) {
        state->depth = target;
        state->depth_format = b->texels.format;
        return;
    }
    uint32_t location = state->color_count++;
    state->colors[location] = target;
    state->color_formats[location] = b->texels.format;
    state->masks[location].colorWriteMask = 0xf;
}

static void add_attribute(State *state, const Buffer *b) {
    uint32_t stream = state->attribute_count++;
    state->streams[stream] =
        (VkVertexInputBindingDescription){stream, 16, VK_VERTEX_INPUT_RATE_VERTEX};
    state->attributes[stream] =
        (VkVertexInputAttributeDescription){b->binding, stream, b->texels.format, 0};
    vkCmdBindVertexBuffers(commands, stream, 1, &b->handle, &(VkDeviceSize){0});
}

static VkPipeline create_pipeline(const Job *job, const State *state) {
    VkPipelineShaderStageCreateInfo stages[] = {
        {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_VERTEX_BIT,
         .module = create_module(job->draw.vertex_spirv), .pName = "main"},
        {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_FRAGMENT_BIT,
         .module = job->module, .pName = "main"}};
    VkPipelineVertexInputStateCreateInfo input = {
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
        .vertexBindingDescriptionCount = state->attribute_count,
        .pVertexBindingDescriptions = state->streams,
        .vertexAttributeDescriptionCount = state->attribute_count,
        .pVertexAttributeDescriptions = state->attributes};
    VkPipelineInputAssemblyStateCreateInfo assembly = {
        VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    VkViewport all = {0, 0, state->area.extent.width, state->area.extent.height, 0, 1};
    VkPipelineViewportStateCreateInfo viewport = {
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1,
        .pViewports = &all, .scissorCount = 1, .pScissors = &state->area};
    VkPipelineRasterizationStateCreateInfo raster = {
        VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo samples = {
        VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    VkPipelineDepthStencilStateCreateInfo depth = {
        VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO, .depthTestEnable = true,
        .depthWriteEnable = true, .depthCompareOp = VK_COMPARE_OP_ALWAYS};
    VkPipelineColorBlendStateCreateInfo blend = {
        VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
        .attachmentCount = state->color_count, .pAttachments = state->masks};
    VkPipelineRenderingCreateInfo formats = {VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                             .colorAttachmentCount = state->color_count,
                                             .pColorAttachmentFormats = state->color_formats,
                                             .depthAttachmentFormat = state->depth_format};
    VkGraphicsPipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, .pNext = &formats, .layout = job->layout,
        .stageCount = 2, .pStages = stages, .pVertexInputState = &input,
        .pInputAssemblyState = &assembly, .pViewportState = &viewport,
        .pRasterizationState = &raster, .pMultisampleState = &samples,
        .pDepthStencilState = &depth, .pColorBlendState = &blend};
    VkPipeline pipeline;
    VK(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(device, stages[0].module, NULL);
    return pipeline;
}

void draw(Job *job) {
    State state = {0};
    for (const Buffer *b = job->buffers; b < job->buffers + job->buffer_count; b++) {
        if (b->role == COLOR || b->role == DEPTH) add_target(&state, b);
        if (b->role == ATTRIBUTE) add_attribute(&state, b);
    }
    require(state.area.extent.width > 0, "a draw has no target");
    Draw *d = &job->draw;
    d->pipeline = create_pipeline(job, &state);
    VkRenderingInfo rendering = {VK_STRUCTURE_TYPE_RENDERING_INFO, .renderArea = state.area,
                                 .layerCount = 1, .colorAttachmentCount = state.color_count,
                                 .pColorAttachments = state.colors,
                                 .pDepthAttachment = state.depth_format ? &state.depth : NULL};
    vkCmdBeginRendering(commands, &rendering);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, d->pipeline);
    if (job->set_count)
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, job->layout, 0,
                                job->set_count, job->sets, 0, NULL);
    vkCmdDraw(commands, d->ranges.vertices, d->ranges.instances, d->ranges.first_vertex,
              d->ranges.first_instance);
    vkCmdEndRendering(commands);
}
